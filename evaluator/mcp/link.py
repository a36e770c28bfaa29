"""The server's command in a workspace: `python link.py ROOT ARGS...` lends its streams to the relay."""

import json
import os
import socket
import sys

if __name__ == "__main__":
    request = json.dumps([os.getcwd(), sys.argv[2:]]).encode()
    os.chdir(sys.argv[1])  # a socket's path has to be short
    with socket.socket(socket.AF_UNIX) as link:
        link.connect("mcp")
        socket.send_fds(link, [b"."], [0, 1, 2])
        link.sendall(request)
        link.shutdown(socket.SHUT_WR)
        sys.exit((link.recv(1) or b"\1")[0])
