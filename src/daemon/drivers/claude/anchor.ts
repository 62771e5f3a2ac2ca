/** An anchor is a session, and the last message of it to keep. */
export function anchorOf(sessionId: string | undefined, messageId: string | undefined): string | undefined {
  return sessionId && messageId && `${sessionId} ${messageId}`;
}

export function pointOf(anchor: string): { sessionId: string; messageId: string } {
  const [sessionId = "", messageId = ""] = anchor.split(" ");
  return { sessionId, messageId };
}
