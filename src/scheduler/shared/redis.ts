import { once } from "node:events";
import { createRedisBackend } from "bullmq";
import { Redis } from "ioredis";
import { messageOf } from "../../contract/refusal.ts";
import { DEAD_AFTER_MS, type Link } from "./link.ts";

export function redisLink(url: string, onError: (error: unknown) => void): Link {
  const patience = { connectTimeout: DEAD_AFTER_MS, socketTimeout: DEAD_AFTER_MS };
  const redis = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => 250, ...patience });
  redis.on("error", onError);
  let reconnected: Promise<unknown> | null = null;
  return {
    backend: (name, options) => createRedisBackend(name, { ...options, connection: redis }),
    async ready() {
      if (redis.status === "ready") return;
      reconnected ??= once(redis, "ready").finally(() => {
        reconnected = null;
      });
      await reconnected;
    },
    objection(error) {
      const message = messageOf(error);
      if (/^(CROSSSLOT|MOVED|ASK|CLUSTERDOWN) |in cluster mode/.test(message))
        return "it is a Redis Cluster, which is not supported. Use a Redis server without cluster mode, or PostgreSQL";
      return /^(WRONGPASS|NOAUTH|NOPERM|READONLY|OOM) /.test(message) ? message : null;
    },
    close: async () => redis.disconnect(),
  };
}
