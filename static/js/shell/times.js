// Times arrive in UTC and are shown in the user's zone.

import { onRender, setText } from "./render.js";

const MINUTE = 60_000;
const DAY = { day: "numeric", month: "short" };
const CLOCK = { hour: "2-digit", minute: "2-digit" };
const browserZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
const timeZone = knownZone(document.body.dataset.zone);
const formatter = (options) => new Intl.DateTimeFormat("en-GB", { ...options, timeZone }).format;
const dayOnly = formatter(DAY);
const yearOf = formatter({ year: "numeric" });
const numbersOf = formatter({ day: "numeric", month: "numeric", year: "numeric" });

// A team member's days are their browser's, unless they choose a zone.
document.cookie = `memoryapp_zone=${browserZone}; path=/; max-age=31536000; samesite=lax`;

function knownZone(name) {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    return browserZone;
  }
}

function dayNumber(moment) {
  const [day, month, year] = numbersOf(moment).split("/");
  return Date.UTC(year, month - 1, day) / (24 * 60 * MINUTE);
}

export const STYLES = {
  date: formatter({ ...DAY, year: "numeric" }),
  full: formatter({ ...DAY, year: "numeric", ...CLOCK }),
  time: formatter(CLOCK),
  relative(moment) {
    const now = new Date();
    const minutes = Math.floor((now - moment) / MINUTE);
    const days = dayNumber(now) - dayNumber(moment);
    if (minutes < -1) return STYLES.full(moment);
    if (minutes < 1) return "just now";
    if (minutes < 60) return `${minutes} min ago`;
    if (days === 0) return `${Math.floor(minutes / 60)} h ago`;
    if (days === 1) return "yesterday";
    return yearOf(moment) === yearOf(now) ? dayOnly(moment) : STYLES.date(moment);
  },
};

function showTimes() {
  for (const element of document.querySelectorAll("time[data-style]")) {
    const moment = new Date(element.dateTime);
    setText(element, STYLES[element.dataset.style](moment));
    element.title = STYLES.full(moment);
  }
}

onRender(showTimes);
setInterval(showTimes, MINUTE / 2);
