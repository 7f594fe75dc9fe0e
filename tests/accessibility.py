from axe_playwright_python.sync_playwright import Axe


def faults_of(page):
    """What axe-core finds. Dark differs only in colour, so there only contrast is checked again."""
    found = []
    for scheme, options in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
        page.emulate_media(color_scheme=scheme)
        options |= {"resultTypes": ["violations"]}
        if scheme == "light":
            violations = Axe().run(page, options=options).response["violations"]
        else:
            violations = page.evaluate("options => axe.run(options).then(result => result.violations)", options)
        found += [(page.url, scheme, each["id"], each["nodes"][0]["html"]) for each in violations]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append((page.url, "scrolls sideways"))
    return found
