import { driverSetup } from "./setup.ts";

/** The driver's region that tells a shared queue of the tasks that were cancelled here, however long it is down. */
export const cancellations = driverSetup.createStateConfig({
  initial: "delivering",
  on: { "cancellation.kept": ".delivering" },
  states: {
    delivering: {
      invoke: {
        id: "deliverCancellations",
        src: "deliverCancellations",
        onDone: [
          { guard: { type: "noneLeft", params: ({ event }) => event.output }, target: "delivered" },
          { target: "waiting" },
        ],
        onError: "waiting",
      },
    },
    waiting: { after: { deliverAgain: "delivering" } },
    delivered: {},
  },
});
