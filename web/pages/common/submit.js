/** A press this soon after an answer, with nothing typed since, is taken for the tail of the one before. */
const SETTLING_MS = 1000;

/**
 * Calls `submit` once for each time that the person means it. A double click, a held key or a second Enter would
 * otherwise spend their money twice, because an answer can come back between the two presses.
 * @param {HTMLElement} form
 * @param {() => Promise<unknown>} submit
 * @param {() => boolean} isRetry Whether the last one got no answer. The next then has the same key, and counts once.
 */
export function onDeliberateSubmit(form, submit, isRetry) {
  let [isBusy, notBefore] = [false, 0];
  form.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  form.addEventListener("click", (event) => {
    if (event.detail > 1 && /** @type {Element} */ (event.target).closest("button")) event.preventDefault();
  });
  form.addEventListener("input", () => (notBefore = 0));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy || performance.now() < notBefore) return;
    isBusy = true;
    try {
      await submit();
    } finally {
      [isBusy, notBefore] = [false, isRetry() ? 0 : performance.now() + SETTLING_MS];
    }
  });
}
