// Quote the evidence: the selected text, a line whose number is clicked, or a line reached with the arrow keys.
import { pane } from "./evidence.js";
import { say } from "./page.js";

const LONGEST_QUOTE = 1500;

function pinOf(node, text) {
  const place = node.nodeType === Node.ELEMENT_NODE ? node : node.parentElement;
  const line = place.closest(".line");
  const { old, new: current } = line?.firstChild.dataset ?? {};
  const sign = text || !line ? "" : { added: "+ ", removed: "- ", same: "" }[line.classList[1]];
  const where = line ? `${line.closest("[data-file]").dataset.file}:${current || `${old} (old)`}` : place.closest("[data-where]")?.dataset.where;
  // Nothing else records that an attached item was read, and a package must know if it is private.
  const attached = place.closest("[data-attached]")?.dataset.attached;
  const parts = attached && !where?.startsWith(attached) ? [attached, where] : [where];
  return { quote: sign + [...(text ?? place.textContent).trim()].slice(0, LONGEST_QUOTE).join(""), where: parts.filter(Boolean).join(", ") };
}

/** Gives the command that pins. */
export function pinning({ onPin, onLeave }) {
  let cursor = null;
  const quotable = () =>
    [...pane.querySelectorAll(".item-head h1, .line, .prose :is(p, pre, li:not(:has(p)))")].filter((each) => each.checkVisibility() && each.textContent.trim());
  function point(next) {
    cursor?.classList.remove("pin-cursor");
    cursor = next;
    cursor?.classList.add("pin-cursor");
    cursor?.scrollIntoView({ block: "nearest" });
  }
  pane.classList.add("can-pin");
  pane.addEventListener("click", ({ target }) => target.matches(".line > i") && onPin(pinOf(target.parentElement)));
  pane.addEventListener("blur", () => point(null));
  pane.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!cursor || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) {
      const all = quotable();
      return point(all[all.indexOf(cursor) + step] ?? cursor);
    }
    onPin(pinOf(cursor));
    onLeave();
  });
  return () => {
    const selection = getSelection();
    if (selection.toString().trim() && pane.contains(selection.anchorNode)) {
      onPin(pinOf(selection.getRangeAt(0).startContainer, selection.toString()));
      selection.removeAllRanges();
      return onLeave();
    }
    const { top, bottom } = pane.getBoundingClientRect();
    const below = quotable().filter((each) => each.getBoundingClientRect().top >= top);
    pane.focus({ preventScroll: true });
    point(below.find((each) => each.matches(".added, .removed") && each.getBoundingClientRect().top < bottom) ?? below[0]);
    say("Pick a line with ↑ and ↓, then Enter");
  };
}
