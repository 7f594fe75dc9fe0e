// The time spent on an item, and the time that the rest will take at the rater's pace.
import { byId, data } from "./page.js";

// A longer silence is a break, not reading.
const LONGEST_SILENCE_MS = 180_000;
const PACE_SAMPLE = 30;
const recent = data.pace ? [data.pace, data.pace, data.pace] : [];
let lastActive = performance.now();

export const clock = { spentMs: 0 };

for (const name of ["keydown", "pointerdown", "wheel"]) {
  const tick = () => {
    clock.spentMs += Math.min(performance.now() - lastActive, LONGEST_SILENCE_MS);
    lastActive = performance.now();
  };
  document.addEventListener(name, tick, { capture: true, passive: true });
}

export const recordPace = (seconds) => recent.push(seconds);

export function showProgress({ submitted, assigned }) {
  Object.assign(byId("progress"), { max: assigned, value: submitted });
  const paces = recent.slice(-PACE_SAMPLE).sort((a, b) => a - b);
  const minutes = Math.ceil(((assigned - submitted) * paces[paces.length >> 1]) / 60);
  const left = minutes < 100 ? `${minutes} min` : `${Math.round(minutes / 60).toLocaleString("en")} h`;
  byId("progress-text").textContent = `${submitted.toLocaleString("en")} of ${assigned.toLocaleString("en")} done${minutes ? ` · about ${left} left` : ""}`;
}
