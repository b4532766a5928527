// The Settings page, and the two choices that are kept in this browser.

import { isOn, setPreference } from "./shell/preferences.js";
import { showError, toast } from "./ui.js";

const shortcuts = document.getElementById("shortcuts");
const notifications = document.getElementById("notifications");

shortcuts.checked = isOn("shortcuts");
notifications.checked = isOn("notifications") && window.Notification?.permission === "granted";

shortcuts.addEventListener("change", () => {
  setPreference("shortcuts", shortcuts.checked);
  toast(`Single-key shortcuts are ${shortcuts.checked ? "on" : "off"}.`);
});

notifications.addEventListener("change", async () => {
  if (notifications.checked && (await window.Notification?.requestPermission()) !== "granted") {
    notifications.checked = false;
    const reason = "This browser does not allow notifications from here. Allow them in its site settings, then try again.";
    showError(reason, { source: notifications });
    return;
  }
  setPreference("notifications", notifications.checked);
  toast(`Notifications are ${notifications.checked ? "on" : "off"}.`);
});

// Once a number is saved it is no longer typing, so live updates may replace it again.
document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  const input = target.matches("form") && target.querySelector("[inputmode]");
  if (!input || detail.xhr.status !== 204 || input.value !== detail.requestConfig.formData.get(input.name)) return;
  input.defaultValue = input.value;
  target.reset();
});
