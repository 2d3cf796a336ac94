"""Actions that lead to another page, and return once it has loaded and its scripts have run."""


def follow(control):
    """Click a link or a button. A bare `click` returns while the next page is still loading."""
    with control.page.expect_navigation():
        control.click()


def click(where, name):
    follow(where.get_by_role("button", name=name, exact=True))


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)
