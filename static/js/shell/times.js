// Times arrive in UTC and are shown in the reader's own zone.

import { onRender, setText } from "./render.js";

const MINUTE = 60_000;
const DAY = { day: "numeric", month: "short" };
const CLOCK = { hour: "2-digit", minute: "2-digit" };
const formatter = (options) => new Intl.DateTimeFormat("en-GB", options).format;
const dayOnly = formatter(DAY);

export const STYLES = {
  date: formatter({ ...DAY, year: "numeric" }),
  full: formatter({ ...DAY, year: "numeric", ...CLOCK }),
  time: formatter(CLOCK),
  relative(moment) {
    const now = new Date();
    const minutes = Math.floor((now - moment) / MINUTE);
    const yesterday = new Date(now.getFullYear(), now.getMonth(), now.getDate() - 1);
    if (minutes < -1) return STYLES.full(moment);
    if (minutes < 1) return "just now";
    if (minutes < 60) return `${minutes} min ago`;
    if (moment.toDateString() === now.toDateString()) return `${Math.floor(minutes / 60)} h ago`;
    if (moment >= yesterday) return "yesterday";
    return moment.getFullYear() === now.getFullYear() ? dayOnly(moment) : STYLES.date(moment);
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
