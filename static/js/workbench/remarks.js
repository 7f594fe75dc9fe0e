// Add to the team's discussion without leaving the page, so that a half-written decision stays.
import { fragment } from "./evidence.js";
import { byId, data, request, stored } from "./page.js";

const form = byId("remark");
const key = `remark:${data.candidate}`;

if (form) {
  const { text } = form.elements;
  const alert = form.querySelector("[role=alert]");
  text.value = stored.get(key) ?? "";
  text.addEventListener("input", () => stored.set(key, text.value || null));
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      const { html } = await request(`items/${data.candidate}/remarks/`, { text: text.value });
      byId("remarks").replaceChildren(fragment(html));
      stored.set(key, null);
      text.value = "";
      alert.hidden = true;
    } catch (failure) {
      alert.textContent = `Not saved. ${failure.message}`;
      alert.hidden = false;
    }
  });
}
