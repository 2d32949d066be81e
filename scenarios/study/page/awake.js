// Keeping a phone's screen on. Someone who only watches or waits does not touch it, so it would lock.

let lock = null; // The promise of one, while it is wanted.

/** A browser may refuse. It also lets go whenever the page is hidden, and must be asked again. */
export function keepAwake(isWanted) {
  const earlier = lock;
  lock = isWanted ? navigator.wakeLock?.request("screen").catch(() => null) : null;
  earlier?.then((granted) => granted?.release());
}
