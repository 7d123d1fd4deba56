/** ISO 4217's exceptions to two decimals. `Intl` differs for a dozen currencies, such as HUF, IDR and IQD. */
const CURRENCIES_BY_DIGITS = {
  0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
  3: "BHD IQD JOD KWD LYD OMR TND",
  4: "CLF UYW",
};

/** @type {Map<string, Intl.NumberFormat>} */
const formats = new Map();

/**
 * How many decimals the currency's minor unit has.
 * @param {string} currency
 */
export function minorDigits(currency) {
  const code = currency.toUpperCase();
  return Number(Object.entries(CURRENCIES_BY_DIGITS).find(([, codes]) => codes.includes(code))?.[0] ?? 2);
}

/**
 * Writes an amount exactly, as `$1,250.50`, or with `bare` as `1250.50` for a form's field.
 * @param {number} amount In the currency's minor unit.
 * @param {string} currency
 * @param {{ locale?: string, bare?: boolean }} [options] The locale defaults to the device's.
 */
export function formatMoney(amount, currency, { locale, bare = false } = {}) {
  const digits = minorDigits(currency);
  const key = `${currency} ${locale} ${bare}`;
  const format =
    formats.get(key) ??
    new Intl.NumberFormat(locale, {
      ...(bare ? { useGrouping: false } : { style: "currency", currency }),
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
    });
  formats.set(key, format);
  // As text, because dividing a large amount would round it.
  return format.format(/** @type {`${number}`} */ (`${amount}e-${digits}`));
}
