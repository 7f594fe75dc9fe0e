// Choose another item: the original of a duplicate, or an issue's fix.
import { element, request } from "./page.js";
import { Picker } from "./picker.js";

const PAUSE_MS = 150;

export class ItemFinder extends Picker {
  constructor({ candidate, current, onChoose, ...settings }) {
    super({ ...settings, options: [], chosen: current ? [current.reference] : [], oneColumn: true });
    Object.assign(this, { candidate, current });
    this.onChange = ([reference]) => onChoose((this.current = this.options.find((option) => option.id === reference)?.item ?? null));
    this.input.placeholder = "Number, link or title";
    this.input.dataset.takesSigns = "";
    this.offer([], "");
    this.search();
  }

  offer(items, emptyNote) {
    const kept = this.current && !items.some((item) => item.reference === this.current.reference) ? [this.current] : [];
    this.options = [...items, ...kept].map((item) => ({
      id: item.reference,
      name: `${item.reference} ${item.title}${item.id ? "" : " (not in this study)"}`,
      item,
    }));
    this.draw(this.options);
    if (!this.options.length) this.list.replaceChildren(element("p", { class: "muted small" }, emptyNote));
    this.mark(this.input.value && items.length ? this.options[0] : null);
  }

  typed() {
    this.mark(null);
    clearTimeout(this.timer);
    if (this.input.value) this.timer = setTimeout(() => this.search(), PAUSE_MS);
  }

  async search() {
    const text = this.input.value;
    try {
      const { items } = await request(`items/${this.candidate}/originals/?${new URLSearchParams({ search: text })}`);
      if (text === this.input.value) this.offer(items, text ? "No such item has been collected." : "Type its number, link or title.");
    } catch (failure) {
      this.offer([], failure.message);
    }
  }
}
