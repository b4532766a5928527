// Choices that belong to this browser rather than to the memory.

const DEFAULTS = { shortcuts: true, notifications: false };

export function isOn(name) {
  const stored = localStorage.getItem(`memoryapp.${name}`);
  return stored === null ? DEFAULTS[name] : stored === "true";
}

export function setPreference(name, on) {
  localStorage.setItem(`memoryapp.${name}`, on);
  document.dispatchEvent(new Event("preference-changed"));
}
