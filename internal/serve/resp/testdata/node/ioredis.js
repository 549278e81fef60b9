import Redis from "ioredis";

const r = new Redis(process.argv[2]);
const values = (replies) => replies.map(([error, value]) => error ?? value).join();

await r.set("icr:a", 41, "NX");
console.log(await r.get("icr:a"), await r.incr("icr:a"), await r.incrby("icr:a", 10));
console.log(values(await r.pipeline().incr("icr:a").incr("icr:a").exec()));
console.log(values(await r.multi().incr("icr:a").incr("icr:a").exec()));
console.log((await r.call("NEXT", "invoice", 2, "SCOPE", "a")).join());
await r.set("order", "9007199254740992");
console.log(await r.call("NEXT", "order"), (await r.get("nope")) ?? "nil");
await r.del("order").catch(() => console.log("refused"));
await r.quit();
