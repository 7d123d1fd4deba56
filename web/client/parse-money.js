import { minorDigits } from "./money.js";

const MAX_CHARS = 64;

/** Digits in threes, or in the Indian manner, with `_` for the mark between the groups. */
const WHOLE = /^(\d*|[1-9]\d{0,2}(_\d{3})+|[1-9]\d?(_\d\d)+_\d{3})$/;

/**
 * Reads an amount as people type it: `1,250.50`, `1.250,50`, `1 250`, `$1250`. It never guesses. Where the text could
 * mean two amounts, or its one meaning is foreign to the locale, it gives `choices` to ask about.
 * @param {string} text
 * @param {string} currency
 * @param {{ locale?: string }} [options] The locale defaults to the device's.
 * @returns {{ amount: number } | { choices: number[] } | { error: string }} Amounts are in the minor unit.
 */
export function parseMoney(text, currency, { locale } = {}) {
  const digits = minorDigits(currency);
  const parts =
    text.length <= MAX_CHARS && /^([^\d.,]*?)\s*([.,]?\d[\d.,\s']*?)\s*([^\d.,\s][^\d]*)?$/.exec(tidy(text));
  if (!parts) return { error: text.trim() ? "That is not an amount. Use digits." : "Enter an amount." };
  const [, before = "", number = "", after = ""] = parts;
  const stray = [before, after].find((sign) => sign && !signsOf(currency, locale).includes(sign.toUpperCase()));
  if (stray) return { error: `Enter the amount in ${currency}, without “${stray}”.` };

  const readings = [".", ","].flatMap((point) => read(number, point) ?? []);
  if (readings.length === 0) return { error: "Check the commas, points and spaces in that amount." };
  const exact = readings.filter(({ fraction }) => !/[1-9]/.test(fraction.slice(digits)));
  if (exact.length === 0) return { error: `${currency} has ${digits === 0 ? "no" : `only ${digits}`} decimals.` };

  // In 1,250 the comma groups thousands, unless the currency has three decimals or the locale writes its point so.
  const grouped = readings.length === 2 ? readings.find(({ fraction }) => fraction === "") : undefined;
  const isLone = grouped !== undefined && /[.,]/.test(number);
  const isPlain = isLone && (digits === 0 || (digits < 3 && !number.includes(pointOf(locale))));
  const amounts = (isPlain ? [grouped] : exact).map(({ whole, fraction }) =>
    Number(whole + fraction.padEnd(digits, "0").slice(0, digits)),
  );
  const choices = [...new Set(amounts)].sort((a, b) => a - b);
  const [amount = 0] = choices;
  if (!choices.every(Number.isSafeInteger)) return { error: "That amount is too large." };
  if (amount === 0) return { error: "Enter an amount above zero." };
  return choices.length > 1 || (isLone && !isPlain) ? { choices } : { amount };
}

/**
 * Turns full-width, Arabic and Persian digits and marks into ASCII.
 * @param {string} text
 */
function tidy(text) {
  return text
    .normalize("NFKC")
    .replace(/[٠-٩۰-۹]/g, (digit) => String(digit.charCodeAt(0) % 16))
    .replace(/\p{Cf}/gu, "")
    .replace(/[’٬]/g, "'")
    .replace("٫", ".")
    .trim();
}

/**
 * @param {string} number
 * @param {string} point The mark to take for the decimal point.
 */
function read(number, point) {
  const [whole = "", fraction = "", ...more] = number.split(point);
  const marks = new Set(whole.replace(/\d/g, ""));
  const fits = more.length === 0 && marks.size <= 1 && WHOLE.test(whole.replace(/\D/g, "_")) && /^\d*$/.test(fraction);
  return fits ? { whole: whole.replace(/\D/g, ""), fraction } : undefined;
}

/** @param {string} [locale] */
function pointOf(locale) {
  return tidy(new Intl.NumberFormat(locale).format(1.5)).includes(",") ? "," : ".";
}

/**
 * The ways to write the currency's name beside an amount.
 * @param {string} currency
 * @param {string} [locale]
 */
function signsOf(currency, locale) {
  return /** @type {const} */ (["code", "symbol", "narrowSymbol", "name"]).map((currencyDisplay) => {
    const parts = new Intl.NumberFormat(locale, { style: "currency", currency, currencyDisplay }).formatToParts(2);
    return tidy(parts.find(({ type }) => type === "currency")?.value ?? "").toUpperCase();
  });
}
