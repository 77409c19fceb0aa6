"""Resources: read-only data and models that every sandbox shares. See docs/resources.md.

cache     Store each resource once, under the digest of its content.
fetching  Download or copy the resources that the cache lacks.
view      Make cached resources appear where an assignment's code expects them.
"""
