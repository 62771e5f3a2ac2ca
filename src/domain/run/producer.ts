/** How far into an attempt's spool the log has stored. */
export interface Producer {
  attempt: number;
  position: number;
}
