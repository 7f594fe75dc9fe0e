// A key that comes before its form is lost, and those after it would land on the wrong fields.
// So after one lost key none is taken, until the rater has seen why. Not a module, for it must run before they load.
{
  const state = document.documentElement.dataset;
  const isReady = () => document.querySelector("#fields > *, #finished:not([hidden])") && !document.querySelector("#panel[aria-busy]");
  const release = () => isReady() && delete state.keysHeld;

  function pressed(event) {
    const { key } = event;
    if (key === "Escape") return release();
    const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey);
    const answers = key === "Enter" || (!isShortcut && /^(Backspace|[^?[\]])$/u.test(key));
    if (!answers || (isReady() && !state.keysHeld) || document.querySelector("dialog[open]")) return;
    // Links and buttons outside the form, such as the ways out of a failed save, stay in reach.
    if (["Enter", " "].includes(key) && event.target.matches("a, button, summary") && !event.target.closest("#panel")) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    // Submit, Back or Skip pressed twice is no part of an answer.
    if (!["Enter", "<", ">"].includes(key)) state.keysHeld ||= "early";
  }

  addEventListener("keydown", pressed, true);
  addEventListener("click", release, true);
}
