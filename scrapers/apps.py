from django.apps import AppConfig


class ScrapersConfig(AppConfig):
    name = "scrapers"

    def ready(self) -> None:
        from bugstudy.jobs.services import register

        register("scrape_github", "scrapers.sources.github.crawl.scrape")
        register("scrape_git", "scrapers.sources.git.job.scrape")
        register("scrape_item", "scrapers.sources.github.fetch.item_scrape")
        register("fetch_items", "scrapers.sources.github.fetch.items_fetch")
