// Propose a code without leaving the item.
import { byId, element, request } from "./page.js";

const dialog = byId("proposal");
const fields = dialog.querySelector("form").elements;
const alert = dialog.querySelector("[role=alert]");

/** Ask for a code, starting from the field in use and what was typed there. The new code is chosen for that bug. */
export function propose(form, onProposed) {
  const dimensions = form.dimensions.filter((dimension) => dimension.kind === "codes" && !dimension.is_retired);
  const position = form.active?.position ?? 0;
  const chosen = () => dimensions.find((dimension) => dimension.id === Number(fields.dimension.value));
  if (!dimensions.length) return;
  fields.dimension.replaceChildren(...dimensions.map((each) => element("option", { value: each.id, selected: each === form.active?.dimension }, each.name)));
  fields.dimension.onchange = () => {
    const parents = chosen().codes.filter((code) => code.state === "active");
    fields.parent.replaceChildren(element("option", { value: 0 }, "The top level"), ...parents.map((code) => element("option", { value: code.id }, code.name)));
  };
  fields.dimension.onchange();
  fields.name.value = form.active?.dimension?.kind === "codes" ? form.active.input.value.trim() : "";
  fields.definition.value = "";
  alert.hidden = true;
  dialog.querySelector("form").onsubmit = async (event) => {
    event.preventDefault();
    const { id, key, allows_many: many } = chosen();
    try {
      const proposal = { dimension: id, parent: Number(fields.parent.value), name: fields.name.value, definition: fields.definition.value };
      const made = await request("label/propose/", proposal);
      const bug = form.state.bugs[position];
      bug[key] = [...new Set([...((many && bug[key]) || []), made.code])];
      dialog.close();
      onProposed(made.form);
    } catch (failure) {
      alert.textContent = failure.message;
      alert.hidden = false;
    }
  };
  dialog.showModal();
}
