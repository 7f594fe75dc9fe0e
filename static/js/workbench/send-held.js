// For a rater's pages that have no item open.
import { sendHeld } from "./outbox.js";

sendHeld();
