from axe_playwright_python.base import AXE_SCRIPT


def violations_on(page, **options):
    """What axe-core finds on the page as it is now."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
        # For the tab's later pages. Chromium then compiles the script once for all of them.
        page.add_init_script(AXE_SCRIPT)
    options |= {"resultTypes": ["violations"]}
    return page.evaluate("options => axe.run(options).then(result => result.violations)", options)


def faults_of(page):
    """What axe-core finds. Dark differs only in colour, so there only contrast is checked again."""
    found = []
    for scheme, options in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
        page.emulate_media(color_scheme=scheme)
        found += [(page.url, scheme, each["id"], each["nodes"][0]["html"]) for each in violations_on(page, **options)]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append((page.url, "scrolls sideways"))
    return found
