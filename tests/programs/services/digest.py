"""digest.py SOCKET: answers each line N with the SHA-256 of "0,1,...,N-1", a thread a client."""
import ctypes
import hashlib
import json
import marshal
import os
import select
import socketserver
import sys
import threading
import zlib


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            numbers = marshal.loads(marshal.dumps(list(range(int(line)))))
            text = json.dumps(numbers, separators=(",", ":"))[1:-1].encode()
            digest = hashlib.sha256(zlib.decompress(zlib.compress(text)))
            self.wfile.write(f"{digest.hexdigest()}\n".encode())


def watch_for_interruptions():
    """Python's own calls hide EINTR by trying again. Nothing should ever end this one."""
    libc, event = ctypes.CDLL(None, use_errno=True), ctypes.create_string_buffer(16)
    with select.epoll() as empty:
        while True:
            libc.epoll_wait(empty.fileno(), event, 1, -1)
            print("epoll_wait:", os.strerror(ctypes.get_errno()), flush=True)


threading.Thread(target=watch_for_interruptions, daemon=True).start()
socketserver.ThreadingUnixStreamServer(sys.argv[1], Handler).serve_forever()
