// Numbers, dates and names as a reader wants them.

export const whole = (value) => (value == null ? "–" : value.toLocaleString("en"));
export const percent = (
  share,
) => (share == null ? "–" : `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`);
export const plural = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

export function score(value) {
  if (value == null) return "–";
  return Math.abs(value) >= 100 ? whole(Math.round(value)) : value.toFixed(Math.abs(value) < 1 ? 3 : 2);
}

export function day(moment) {
  return moment &&
    new Date(moment).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
}

/** In the reader's own zone, so that two models of one day can be told apart. */
export const dayAndTime = (moment) =>
  new Date(moment).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const duration = (seconds) =>
  seconds > 90 ? plural(Math.round(seconds / 60), "minute") : plural(Math.round(seconds), "second");

const METHODS = {
  lda: "LDA",
  kmeans: "k-means",
  gmm: "Gaussian mixture",
  nmf: "NMF",
  lsa: "LSA",
  classifier: "Classifier",
};
export const method = (name) => METHODS[name] ?? name;
export const nameOf = (thing) => thing.name || `Untitled ${thing.id.slice(0, 6)}`;
