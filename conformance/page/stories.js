// Programs to audit. Each gets `connect(name, node)`, and runs on a frozen clock.

export const YEAR_MS = 365 * 86_400_000;

const take = (client, key, token, ms = 3000) => client.set(key, token, "NX", "PX", ms);
const release = (client, key, token) => client.call("DELEX", key, "IFEQ", token);
const advance = (client, ms) => client.call("YARD.CLOCK", "ADVANCE", ms);

/** Seven seconds of work on a lease of three. */
export async function overrun(connect) {
  const [ada, bob, key] = [connect("worker-1"), connect("worker-2"), "lock:order:42"];
  await ada.call("YARD.RESET", "OrderTest.chargesOnce");
  await take(ada, key, "f3a9");
  await advance(ada, 3500);
  await take(bob, key, "07c1", 5000);
  await advance(ada, 3500);
  await release(ada, key, "f3a9");
  await release(bob, key, "07c1");
}

/** A waiter, a renewal with 300 ms to spare, and a key that is no lock. */
export async function correct(connect) {
  const [ada, bob, key] = [connect("ada"), connect("bob"), "lock:job"];
  await take(ada, key, "a1");
  for (let attempt = 0; attempt < 5; attempt++) await take(bob, key, "b1");
  await advance(ada, 2700);
  await ada.call("SET", key, "a1", "IFEQ", "a1", "PX", 3000);
  await advance(ada, 1300);
  await release(ada, key, "a1");
  await take(bob, key, "b1");
  await advance(ada, 500);
  await release(bob, key, "b1");
  await ada.setnx("order:1", "x9");
}

export async function noLock(connect) {
  await connect("ada").set("greeting", "hello");
}

/** An overlap and a theft within one millisecond, then a year, then one millisecond more. */
export async function frozenThenAYear(connect) {
  const [ada, bob, key] = [connect("ada"), connect("bob"), "lock:report"];
  await take(ada, key, "a1");
  await take(bob, key, "b1");
  await ada.call("YARD.EXPIRE", key);
  await take(bob, key, "b1");
  await ada.del(key);
  await advance(ada, YEAR_MS);
  await take(ada, key, "a2");
  await advance(ada, 1);
  await release(ada, key, "a2");
}

/** For three nodes: one of a bare majority restarts empty, and a second majority forms. */
export async function redlockRestart(connect) {
  const [control, key] = [connect("control", 0), "lock:ledger"];
  for (const node of [0, 1]) await take(connect("ada", node), key, "a1", 30_000);
  await advance(control, 1000);
  await control.call("YARD.NODE", "KILL", 1);
  await control.call("YARD.NODE", "START", 1);
  for (const node of [0, 1, 2]) await take(connect("bob", node), key, "b1", 30_000);
  await advance(control, 2000);
}

export const MARKUP = `</script></div></pre><!--<img/src=x/onerror=alert(1)>"'&amp;`;

export async function hostileNames(connect) {
  const [ada, bob] = [connect(MARKUP), connect("W".repeat(2000))];
  await ada.call("YARD.RESET", `test ${MARKUP} \u202e`);
  const key = Buffer.concat([Buffer.from(`lock:${MARKUP}\u202e\0\r\n שלום`), Buffer.from([0xff])]);
  await take(ada, key, MARKUP);
  await ada.call("YARD.EXPIRE", key);
  await take(bob, key, "W".repeat(5000));
  await release(ada, key, MARKUP);
  await bob.setnx(`lock:${"W".repeat(100_000)}`, "__proto__");
  await bob.setnx(`order:${MARKUP}`, "x9");
}

/** More events than the history keeps: many locks, one busy lock, and a bug at its very end. */
export async function crowd(connect) {
  const clients = ["ada", "bob", "cy", "di"].map((name) => connect(name));
  for (let round = 0; round < 30; round++) {
    const client = clients[round % clients.length];
    const batch = client.pipeline();
    for (let turn = round * 2000; turn < (round + 1) * 2000; turn++) {
      const key = turn % 4 ? "lock:busy" : `lock:order:${turn}`;
      take(batch, key, `token-${turn}`);
      release(batch, key, `token-${turn}`);
    }
    await batch.exec();
  }
  const [ada, bob] = clients;
  await take(ada, "lock:busy", "slow");
  await Promise.all(Array.from({ length: 3000 }, () => take(bob, "lock:busy", "next")));
  await advance(ada, 4000);
  await take(bob, "lock:busy", "next");
  await release(ada, "lock:busy", "slow");
  await release(bob, "lock:busy", "next");
}

/** Hazards on a green run: nobody waits, and nothing goes wrong. */
export async function hazards(connect) {
  const ada = connect("ada");
  await ada.setnx("lock:stock", "a1");
  await ada.pexpire("lock:stock", 3000);
  await advance(ada, 40);
  await ada.get("lock:stock");
  await ada.del("lock:stock");
  await ada.call("YARD.RESET", "on purpose");
  await ada.call("YARD.AUDIT", "EXPECT", "blind-release");
  await take(ada, "lock:mail", "a2");
  await ada.del("lock:mail");
}

/** Right and wrong commands in a seeded muddle, over many short tests, on three nodes. */
export async function muddle(connect) {
  let state = 20;
  const pick = (choices) => choices[(state = (state * 48271) % 2147483647) % choices.length];
  const names = ["ada", "bob", "cy"];
  const clients = names.map((name) => [0, 1, 2].map((node) => connect(name, node)));
  for (let round = 0; round < 12; round++) {
    const key = `lock:${pick(names)}:${pick(names)}:${pick(names)}`;
    const nodes = pick([[0], [0], [0, 1, 2]]);
    await clients[0][0].call("YARD.RESET", `round ${round}`);
    for (let turn = 0; turn < 20; turn++) {
      const who = pick([0, 1, 2]);
      const token = pick([names[who], names[who], "111"]);
      const command = pick([
        `SET ${key} ${token} NX PX 3000`,
        `SET ${key} ${token} NX PX 3000`,
        `SETNX ${key} ${token}`,
        `SET ${key} ${token} IFEQ ${token} PX 3000`,
        `PEXPIRE ${key} 2000`,
        `GET ${key}`,
        `DEL ${key}`,
        `DELEX ${key} IFEQ ${token}`,
        `LOCK.ACQUIRE ${key} 1000`,
        `YARD.CLOCK ADVANCE ${pick([1, 900, 4000, YEAR_MS])}`,
        `YARD.EXPIRE ${key}`,
      ]);
      await Promise.all(nodes.map((node) => clients[who][node].call(...command.split(" "))));
    }
  }
}
