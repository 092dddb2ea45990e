import { afterAll, beforeEach, test } from "vitest";
import { redis, shop } from "../../src/stories.js";
import { deleteAll, testWithARival } from "./helpers.js";

beforeEach(deleteAll);
afterAll(() => redis.disconnect());

test("leaves a lock to the next set-up", () => shop.lock(6));
testWithARival();
