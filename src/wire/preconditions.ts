/** Runhold's own headers. With most, a client has a request refused that would no longer do what its user meant. */
export const HEADERS = {
  /** On a response: the service's clock, from which a client can set a deadline although its own clock is wrong. */
  time: "runhold-time",
  /** On a response: what a request that succeeded has had to leave undone, in sentences for a person. */
  warning: "runhold-warning",
  /** The time after which the request is refused with `too_late`. */
  deadline: "runhold-deadline",
  /** The token that the client takes for its own. With any other, the request is refused with `other_token`. */
  tokenId: "runhold-token-id",
} as const;
