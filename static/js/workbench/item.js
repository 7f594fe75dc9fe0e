import "./evidence.js";
import "./remarks.js";
