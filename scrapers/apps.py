from django.apps import AppConfig


class ScrapersConfig(AppConfig):
    name = "scrapers"

    def ready(self) -> None:
        from bugstudy.jobs.services import register

        register("scrape_github", "scrapers.github.crawl.scrape")
        register("scrape_git", "scrapers.git.job.scrape")
        register("scrape_item", "scrapers.github.fetch.item_scrape")
        register("fetch_items", "scrapers.github.fetch.items_fetch")
