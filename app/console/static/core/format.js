// Numbers and times as people read them. What is undefined is a dash.

function formatter(options) {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => format(value).replace("-", "−");
}

const orDash = (format) => (value) => (value === null || value === undefined ? "–" : format(value));

const whole = formatter({ maximumFractionDigits: 0, signDisplay: "negative" });
const exact = formatter({ maximumSignificantDigits: 12, signDisplay: "negative" });
const scientific = formatter({ maximumSignificantDigits: 3, notation: "scientific" });
const clock = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  year: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  timeZoneName: "short",
});
const relative = new Intl.RelativeTimeFormat("en");

export const count = orDash(whole);

export const score = orDash(formatter({ minimumFractionDigits: 3, maximumFractionDigits: 3 }));

/** With two digits of its distance from 1, however small that is. */
const nearOne = (value) => Number((1 + Number((value - 1).toPrecision(2))).toFixed(15));

/** Four digits; more where those would make a threshold just below 1 read as 1. */
export const rounded = (value) =>
  value > 0.999 && value < 1 ? nearOne(value) : Number(value.toPrecision(4));

export const number = orDash((value) => {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return scientific(value).toLowerCase();
  return size >= 1000 ? whole(value) : exact(rounded(value));
});

export const rough = orDash((value) => number(Number(value.toPrecision(3))));

/** A ratio near 1 gets the digits that show how it differs. */
export const ratio = orDash((value) => (Math.abs(value - 1) < 0.01 ? exact(nearOne(value)) : number(value)));

/** A share in hundredths, with as many decimals as keep "few" from reading as none and "most" as all. */
export const ofHundred = orDash((share) => {
  const margin = Math.min(share, 1 - share);
  const digits = margin > 0 && margin < 0.05 ? Math.max(1, -Math.floor(Math.log10(margin)) - 2) : 0;
  return exact(Number((share * 100).toFixed(Math.min(digits, 6))));
});

/** A share that someone chose, as a number of hundredths with none of its digits lost. */
export const hundredths = (share) => Number((100 * share).toPrecision(12));

export const percent = orDash((share) => `${ofHundred(share)}%`);

export const signed = (value, format = number) => (value > 0 ? `+${format(value)}` : format(value));

export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const quoted = (label) => `“${label}”`;

export const moment = (time) => clock.format(new Date(time));

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const unit = Object.entries({ day: 86400, hour: 3600, minute: 60 }).find(([, size]) => seconds >= size);
  return unit ? relative.format(-Math.floor(seconds / unit[1]), unit[0]) : "just now";
}
