// The behaviour that every page shares. A page's own script imports what it needs from here.

import "./shell/dialogs.js";
import "./shell/editor.js";
import "./shell/fields.js";
import "./shell/focus.js";
import "./shell/menus.js";
import "./shell/morph.js";
import "./shell/pulse.js";
import "./shell/requests.js";
import "./shell/times.js";

export { announce, showError, toast } from "./shell/feedback.js";
export { onRender } from "./shell/render.js";
export { onShortcut } from "./shell/shortcuts.js";
