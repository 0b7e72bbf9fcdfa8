/** A pattern for the codes that colour a line, which come along when a plan is copied from a terminal. */
export const COLOUR = "(?:\\x1b\\[[\\d;]{0,40}[mK])";
