/** One item of a plan. Its text, and its place among items of the same text, survive edits around it. */
export interface PlanItem {
  file: string;
  /** Set if it is a heading with all the checkboxes under it. */
  kind?: "section";
  text: string;
  occurrence: number;
  /** Whether another item began with this one's text when the plan was read. */
  isPrefix?: boolean;
  /** A hash of what it asked for, which tells whether it has been edited since. */
  digest?: string;
  /** Which of its checkboxes were ticked before its task. A failure leaves those ticked. */
  alreadyTicked?: number[];
  /** Its own checks, which run after the loop's. */
  verify?: string[];
}
