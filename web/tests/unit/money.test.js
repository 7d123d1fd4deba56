import assert from "node:assert/strict";
import { test } from "node:test";
import { formatMoney, parseMoney } from "../../client/outcry.js";
import { seeded } from "./world.js";

const parse = (text, currency = "USD", locale = "en-US") => parseMoney(text, currency, { locale });

test("money is written exactly, in ISO 4217's decimals", () => {
  for (const [amount, currency, text] of [
    [125_050, "USD", "$1,250.50"],
    [1250, "JPY", "¥1,250"],
    [1250, "KWD", "KWD\u00a01.250"],
    [125_000, "IDR", "IDR\u00a01,250.00"],
    [1250, "IQD", "IQD\u00a01.250"],
    [Number.MAX_SAFE_INTEGER, "USD", "$90,071,992,547,409.91"],
  ]) {
    assert.equal(formatMoney(amount, currency, { locale: "en-US" }), text);
  }
});

test("every clear spelling reads the same in any locale", () => {
  const spellings = [
    "1,250.50",
    "1.250,50",
    "1250.5",
    "1250,5",
    " 1 250,50 ",
    "1\u202f250,50",
    "1’250.50",
    "$1,250.50",
    "1250.50 usd",
    "１２５０．５０",
    "١٬٢٥٠٫٥٠",
    "1250.500",
  ];
  for (const locale of ["en-US", "de-DE", "fr-FR"]) {
    for (const text of spellings)
      assert.deepEqual(parse(text, "USD", locale), { amount: 125_050 }, `${text} ${locale}`);
  }
  assert.deepEqual(parse("1,25,000.50", "INR"), { amount: 12_500_050 });
  assert.deepEqual(
    [".5", "19.99", "1.000.000", "1 250"].map((text) => parse(text).amount),
    [50, 1999, 1e8, 125_000],
  );
});

test("one mark before three digits is read only where it is plain, and otherwise asked about", () => {
  for (const [text, currency, locale, reading] of [
    ["1,250", "USD", "en-US", { amount: 125_000 }],
    ["1.250", "USD", "de-DE", { amount: 125_000 }],
    ["1.250", "USD", "en-US", { choices: [125, 125_000] }],
    ["1,250", "USD", "de-DE", { choices: [125, 125_000] }],
    ["12.345", "USD", "en-US", { choices: [1_234_500] }],
    ["1.000", "JPY", "en-US", { amount: 1000 }],
    ["1,250", "KWD", "en-US", { choices: [1250, 1_250_000] }],
    ["1.250", "KWD", "en-US", { choices: [1250, 1_250_000] }],
    ["0.250", "KWD", "en-US", { amount: 250 }],
    ["1,250.505", "KWD", "en-US", { amount: 1_250_505 }],
  ]) {
    assert.deepEqual(parse(text, currency, locale), reading, `${text} ${currency} ${locale}`);
  }
});

test("what is no amount is refused by cause", () => {
  for (const [text, currency, cause] of [
    ["", "USD", /Enter an amount/],
    ["ten", "USD", /not an amount/],
    ["1e5", "USD", /not an amount/],
    ["9".repeat(1e6), "USD", /not an amount/],
    ["-5", "USD", /without “-”/],
    ["5k", "USD", /without “k”/],
    ["€5", "USD", /in USD/],
    ["0.00", "USD", /above zero/],
    ["1,25,0", "USD", /commas/],
    ["12 50", "USD", /commas/],
    ["1250.505", "USD", /only 2 decimals/],
    ["12.5", "JPY", /no decimals/],
    ["90071992547409.92", "USD", /too large/],
  ]) {
    assert.match(parse(text, currency).error, cause, text.slice(0, 20));
  }
});

test("what is written reads back, in many locales", () => {
  const random = seeded(9);
  for (const locale of ["en-US", "de-DE", "de-CH", "fr-FR", "en-IN", "ja-JP", "ar-KW", "fa-IR", "he-IL", "sv-SE"]) {
    for (let round = 0; round < 120; round++) {
      const [amount, currency] = [Math.ceil(2 ** (random() * 52)), ["USD", "JPY", "KWD"][round % 3]];
      const text = formatMoney(amount, currency, { locale, bare: round % 2 === 0 });
      const reading = parse(text, currency, locale);
      assert.ok((reading.choices ?? [reading.amount]).includes(amount), `${text} ${locale} ${JSON.stringify(reading)}`);
    }
  }
});
