"""A Redis-protocol server on a free loopback port, which it prints."""

from fakeredis import TcpFakeServer

if __name__ == "__main__":
    with TcpFakeServer(("127.0.0.1", 0), server_type="redis") as server:
        print(server.server_address[1], flush=True)
        server.serve_forever()
