import shutil

import hypothesis
import pytest

import grader
from tests.support.files import write_tree
from tests.support.homework import TRAINING_SOURCE, write_markdown_homework, write_master_homework
from tests.support.projects import PROJECT_SOURCE

hypothesis.settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("repeatable")


@pytest.fixture(scope="session", autouse=True)
def resource_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADER_CACHE", str(directory := tmp_path_factory.mktemp("cache")))
        yield directory


@pytest.fixture(scope="session")
def master_homework(tmp_path_factory):
    directory = tmp_path_factory.mktemp("master")
    return grader.build(write_master_homework(directory), directory / "dist")


@pytest.fixture(scope="session")
def markdown_homework(tmp_path_factory):
    directory = tmp_path_factory.mktemp("markdown")
    return grader.build(write_markdown_homework(directory), directory / "dist")


@pytest.fixture(scope="session")
def training_homework(tmp_path_factory):
    directory = tmp_path_factory.mktemp("training")
    return grader.build(write_tree(directory / "hw", TRAINING_SOURCE), directory / "dist")


@pytest.fixture(scope="session")
def project_homework(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    return grader.build(write_tree(directory / "calc", PROJECT_SOURCE), directory / "dist")


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    directory = tmp_path_factory.mktemp("example")
    return grader.build(grader.new(directory / "smoothing"), directory / "dist")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
