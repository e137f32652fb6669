// digest.cjs SOCKET: answers each line N with the SHA-256 of "0,1,...,N-1".
'use strict';
const { createHash } = require('node:crypto');
const { createServer } = require('node:net');
const { createInterface } = require('node:readline');
const { promisify } = require('node:util');
const zlib = require('node:zlib');

// These run in libuv's pool of threads.
const deflate = promisify(zlib.deflate);
const inflate = promisify(zlib.inflate);

createServer(async (client) => {
  for await (const line of createInterface({ input: client })) {
    // One call of uv_getrusage, for the test to count.
    process.cpuUsage();
    const text = Array.from({ length: Number(line) }, (_, i) => i).join(',');
    const copy = await inflate(await deflate(text));
    client.write(`${createHash('sha256').update(copy).digest('hex')}\n`);
  }
}).listen(process.argv[2]);
