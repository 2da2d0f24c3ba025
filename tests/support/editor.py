"""What a user does on the editor's pages."""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def row(page, dest):
    return page.get_by_role("row", name=dest, exact=True)


def upload(page, name, content):
    page.get_by_label("Sample file").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def pick(page, label, *path):
    """Searches a picker for each name, opening all but the last."""
    button(page, label).last.click()
    search = page.get_by_role("combobox", name=f"Search {label}")
    for n, name in enumerate(path, 1):
        search.fill(name)
        page.get_by_role("listbox").get_by_role("option").first.wait_for()
        search.press("Enter" if n == len(path) else "ArrowRight")
    search.wait_for(state="detached")
