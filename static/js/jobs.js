// The box of jobs is replaced every second. A browser drops a click whose button is replaced between press and
// release, so an answer that arrives during a press is passed over. The next one follows a second later.
let isPressed = false;

document.addEventListener("pointerdown", () => {
  isPressed = true;
});
for (const ending of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  window.addEventListener(ending, () => {
    isPressed = false;
  });
}

document.addEventListener("htmx:beforeOnLoad", (event) => {
  // A button is also active while Space is held on it.
  if (event.target.id === "jobs" && (isPressed || document.querySelector("button:active"))) event.preventDefault();
});
