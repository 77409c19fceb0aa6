// Saves each change as it is made, in order, and navigates only when every change is saved.
const findElement = (selector, parent = document) => parent.querySelector(selector);
const findElements = (selector) => [...document.querySelectorAll(selector)];
const DEBOUNCE_DELAY_MS = 400;

const pendingSaves = new Map(); // the save function of each element that has changed
let saveQueue = Promise.resolve(true);
let debounceTimer;

function showStatus(text, isFailure = false) {
  findElement("#status").textContent = text;
  findElement("#status").className = isFailure ? "failed" : "";
}

// Posts `body` as JSON, and updates the elements whose ids the response lists.
async function postJson(path, body) {
  const options = { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path + location.search, options).catch(() => {
    throw new Error("grader review has stopped. Start it again, and open its new URL.");
  });
  if (!response.ok) throw new Error(await response.text());
  for (const [id, text] of Object.entries(await response.json())) {
    findElement(`#${id}`).textContent = text;
  }
}

// Resolves to whether every pending save succeeded. The next call retries those that failed.
function flushSaves() {
  clearTimeout(debounceTimer);
  return (saveQueue = saveQueue.then(async () => {
    let lastError;
    for (const [element, save] of [...pendingSaves]) {
      try {
        await save();
        if (pendingSaves.get(element) === save) pendingSaves.delete(element);
        if (!pendingSaves.size) showStatus("Saved");
      } catch (error) {
        lastError = error;
      }
    }
    if (lastError) showStatus(`Not saved. ${lastError.message}`, true);
    return !lastError;
  }));
}

function scheduleSave(element, save, delayMs = 0) {
  // The wrapper is a new object, so `flushSaves` detects a change that is made during a save.
  pendingSaves.set(element, () => save());
  showStatus("");
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(flushSaves, delayMs);
}

// Flushes the saves, calls `sendRequest`, and opens `url` or, if that is null, reloads the page.
async function saveAndNavigate(url, sendRequest) {
  const focusedElement = document.activeElement;
  focusedElement.blur(); // fires the change event of an edited rubric item
  document.body.inert = true; // keys that are meant for the next answer must not score this one
  try {
    if (await flushSaves()) {
      await sendRequest?.();
      return url ? location.assign(url) : location.reload();
    }
  } catch (error) {
    showStatus(`Not saved. ${error.message}`, true);
  }
  document.body.inert = false;
  focusedElement.focus();
}

const saveAndReload = (sendRequest) => saveAndNavigate(null, sendRequest);

// `input` is a text field, because a number field drops a decimal comma and reads 0,5 as 5.
function parsePoints(input) {
  const text = input.value.trim().replace(",", ".");
  if (!/^([-+]?(\d+\.?\d*|\.\d+))?$/.test(text)) throw new Error("The points are not a number.");
  return text === "" ? null : Number(text);
}

async function saveScore() {
  await postJson("answer", {
    manual_score: {
      points: parsePoints(findElement("#points")),
      comment: findElement("#comment").value,
      item_ids: findElements(".rubric-item :checked").map((checkbox) => Number(checkbox.value)),
      work_digest: findElement("#score-form").dataset.workDigest,
    },
    version: findElement("#version").textContent,
  });
  findElement("#change-notice")?.remove();
}

async function saveRubricItem(row) {
  await postJson("rubric", {
    id: row.dataset.id ? Number(row.dataset.id) : null,
    text: findElement(".item-text", row).value,
    points: parsePoints(findElement(".item-points", row)),
  });
}

function initializeAnswerPage(scoreForm) {
  for (const input of findElements("#points, #comment, .rubric-item [type=checkbox]")) {
    const delayMs = input.type === "checkbox" ? 0 : DEBOUNCE_DELAY_MS;
    input.oninput = () => scheduleSave(scoreForm, saveScore, delayMs);
  }
  findElement("#keep-score")?.addEventListener("click", () => scheduleSave(scoreForm, saveScore));
  for (const row of findElements(".rubric-item[data-id]")) {
    for (const input of [findElement(".item-text", row), findElement(".item-points", row)]) {
      input.onchange = () => scheduleSave(row, () => saveRubricItem(row));
    }
    findElement(".delete", row).onclick = () => {
      if (!confirm("Delete this item from every answer that has it?")) return;
      pendingSaves.delete(row);
      saveAndReload(() => postJson("rubric", { id: Number(row.dataset.id), delete: true }));
    };
  }
  findElement("#new-item button")?.addEventListener("click", () =>
    saveAndReload(() => saveRubricItem(findElement("#new-item"))),
  );
  findElement("#student").onchange = ({ target }) => {
    const query = new URLSearchParams(location.search);
    const selectedPseudonym = target.value;
    target.value = query.get("student"); // shows the current student until the next page loads
    query.set("student", selectedPseudonym);
    saveAndNavigate(`answer?${query}`);
  };
  for (const details of findElements("details[id]")) {
    details.open = sessionStorage[details.id] === "true";
    details.ontoggle = () => (sessionStorage[details.id] = details.open);
  }
}

// Activates the control whose `data-key` attribute lists the pressed key.
function handleKeyDown(event) {
  if (document.body.inert) return;
  const { key, target } = event;
  const hasModifier = event.ctrlKey || event.metaKey;
  const isSubmit = key === "Enter" && (target.id !== "comment" || hasModifier);
  if (key === "Escape") return target.blur();
  if (target.matches(".item-text, .item-points") && key === "Enter") {
    event.preventDefault();
    return target.closest("#new-item") ? findElement("#new-item button").click() : target.blur();
  }
  if (target.matches("textarea, [inputmode]") ? !isSubmit : hasModifier) return;
  if (event.altKey || target.matches("select")) return;
  if (key === "Enter" && target.matches("a, button, summary")) return;
  const control = findElements("[data-key]").find((element) =>
    element.dataset.key.split(" ").includes(key),
  );
  if (!control) return;
  event.preventDefault();
  if (control.matches("textarea, [inputmode]")) control.focus();
  else control.click();
  if (control.id === "points") control.select();
}

if (findElement("#score-form")) initializeAnswerPage(findElement("#score-form"));
findElement("#anonymize").onclick = (event) => {
  const isEnabled = event.target.checked;
  event.preventDefault(); // the reloaded page shows the new state
  saveAndReload(() => postJson("anonymization", isEnabled));
};
for (const link of findElements("a")) {
  link.onclick = (event) => {
    event.preventDefault();
    saveAndNavigate(link.href);
  };
}
addEventListener("keydown", handleKeyDown);
addEventListener("beforeunload", (event) => pendingSaves.size && event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && location.reload());
