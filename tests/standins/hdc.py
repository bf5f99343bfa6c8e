"""A stand-in for the hdc 3.1.0e client, faults included: hdc.py STATE ARGUMENT...

STATE is a JSON file of devices by key, each with its `state`, whether it is `frozen`, and the `pid` of its
sandbox.

Like the real client, a call forks a server if none is running, unless it has `-p`. The server stays in the
caller's process group, and knows no device on the network until `tconn`.
"""

import fcntl
import json
import os
import select
import signal
import sys
import time

LONGEST_COMMAND = 61437
NO_KEY = "[Fail]ExecuteCommand need connect-key? please confirm a device by help info\r\n"
REFUSALS = {
    None: "[Fail]Not match target founded, check connect-key please\r\n",
    "Offline": "[Fail][E001005] Device not found or connected\r\n" + NO_KEY,
    "Unauthorized": "[Fail][E000003]:The device unauthorized.\r\nThe user denied the access for the device.\r\n"
    "Please execute 'hdc kill' and redo your command,\r\nthen check for a confirmation dialog on your device.\r\n",
}


SERVER = sys.argv[1] + ".server"
"""The server locks this file, which has its process id and then the keys that `tconn` connected."""


def server():
    """The words in the file of a running server, or none."""
    with open(SERVER, "a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            return file.read().split()
    return []


def start_server():
    """The server lives until the rig lets go of STATE.owner."""
    if server():
        return
    if not os.fork():
        os.closerange(0, 64)
        with open(SERVER, "a") as file, open(sys.argv[1] + ".owner") as owner:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.truncate(0)
            print(os.getpid(), file=file, flush=True)
            fcntl.flock(owner, fcntl.LOCK_SH)
        os._exit(0)
    while not server():
        time.sleep(0.01)


def plugged_in():
    with open(sys.argv[1]) as file:
        return json.load(file)


def devices():
    known = server()
    return {
        key: each
        for key, each in plugged_in().items()
        if known and (":" not in key or key in known)
    }


def say(text):
    """The real client goes on when nobody reads its output."""
    try:  # noqa: SIM105 (one import fewer for every call)
        os.write(1, os.fsencode(text))
    except BrokenPipeError:
        pass


def is_there(key):
    """Waits for as long as the daemon is frozen."""
    while (device := devices().get(key, {})).get("frozen"):
        time.sleep(0.05)
    return device.get("state") == "Connected"


def list_targets(words):
    if "-v" in words:
        rows = [
            f"{key}\t\tTCP\t{device['state']}\tlocalhost\n" for key, device in devices().items()
        ]
    else:
        marks = {"Connected": "", "Unauthorized": "\tUnauthorized"}
        rows = [
            f"{key}{marks[each['state']]}\n"
            for key, each in devices().items()
            if each["state"] in marks
        ]
    say("".join(rows) or "[Empty]\r\n")


def connect(words):
    if not words[0].partition(":")[0].replace(".", "").isdigit():
        return say("[Fail][E001104]:IP address incorrect\n")
    if plugged_in().get(words[0], {}).get("state") != "Connected":
        return say("[Fail]Connect failed\r\n")
    if words[0] in devices():
        return say("[Info]Target is connected, repeat operation\r\n")
    with open(SERVER, "a") as file:
        print(words[0], file=file)
    return say("Connect OK\r\n")


def shell(key, words):
    if words[0].startswith("-"):
        return say(f"[Fail][E003003] Unsupport shell option: {words[0]}\n")
    line = " ".join(f'"{word}"' if " " in word else word for word in words)
    line = line[1:-1] if line[0] == line[-1] == '"' else line
    if len(os.fsencode(line)) > LONGEST_COMMAND:
        return None
    output = start(devices()[key]["pid"], line)
    while is_there(key):
        if select.select([output], [], [], 0.1)[0]:
            if not (data := os.read(output, 65536)) or not is_there(key):
                break
            say(data.partition(b"\0")[0])
    return None


def start(pid, line):
    """The shell dies with the client, and its children do not. Its input never ends."""
    (output, writer), (never, _) = os.pipe(), os.pipe()
    mortal = ["/usr/bin/setpriv", "--pdeathsig", "KILL"]
    argv = [
        *mortal,
        "/usr/bin/nsenter",
        "-t",
        str(pid),
        "-m",
        "-p",
        "-n",
        "-r",
        "-w",
        *mortal,
        "--bounding-set=-all",
    ]
    argv += ["/usr/bin/env", "--default-signal", "/usr/bin/setsid", "/bin/sh", "-c", line]
    streams = [
        (os.POSIX_SPAWN_DUP2, source, number)
        for number, source in enumerate((never, writer, writer))
    ]
    os.posix_spawn(argv[0], argv, {"PATH": "/system/bin"}, file_actions=streams)
    os.close(writer)
    return output


def transfer(key, words):
    """Of several sources only the last is sent, and success is reported."""
    flags = [word for word in words[1:] if word in ("-m", "-a")]
    source, destination = [word for word in words[1:] if word not in flags][-2:]
    root = f"/proc/{devices()[key]['pid']}/root/"
    sending = words[0] == "send"
    source, destination = (
        (os.path.abspath(source), root + destination) if sending else (root + source, destination)
    )
    if os.path.isdir(destination) or destination.endswith("/"):
        destination = os.path.join(destination, os.path.basename(source))
    try:
        sizes = list(copy(source, destination, flags))
    except OSError as error:
        path = (
            error.filename.removeprefix(root) if error.filename else destination.removeprefix(root)
        )
        return say(f"[Fail]Error opening file: {error.strerror.lower()}, path:{path}\r\n")
    if not sizes:
        return say("[Fail]Operation failed, because the source folder is empty.\n")
    summary = (
        f"FileTransfer finish, Size:{sum(sizes)}, File count = {len(sizes)}, time:1ms rate:1.00kB/s"
    )
    return is_there(key) and say(summary + ("\r\n" if sending else "\n"))


def copy(source, destination, flags):
    if os.path.isdir(source):
        for name in os.listdir(source):
            os.makedirs(destination, 0o750, exist_ok=True)
            yield from copy(f"{source}/{name}", f"{destination}/{name}", flags)
        return
    with open(source, "rb") as reader, open(destination, "wb") as writer:
        while data := reader.read(1 << 20):
            writer.write(data)
    status = os.stat(source)
    if "-m" in flags:
        os.chmod(destination, status.st_mode)
    if "-a" in flags:
        os.utime(destination, (status.st_atime, status.st_mtime))
    yield status.st_size


def on_device(key, verb, words):
    known = devices()
    connected = [each for each, device in known.items() if device["state"] != "Offline"]
    if not key and len(connected) != 1:
        return say(NO_KEY)
    key = key or connected[0]
    if refusal := REFUSALS.get(known.get(key, {}).get("state")):
        return say(refusal)
    return is_there(key) and {"shell": shell, "file": transfer}[verb](key, words)


def main(words):
    if words[0] == "-p":
        words = words[1:]
    elif words[0] not in ("kill", "-v"):
        start_server()
    key, (verb, *words) = (words[1], words[2:]) if words[0] == "-t" else ("", words)
    if len(key) > 32:
        say(f"Sizeo of of parament '-t' {len(key)} is too long\n")
    elif verb in ("start", "kill"):
        if verb == "kill" and (running := server()):
            os.kill(int(running[0]), signal.SIGKILL)
    elif verb != "-v" and not server():
        os.write(2, b"Connect server failed\n")
    elif verb in ("shell", "file"):
        on_device(key, verb, words)
    elif verb in ("list", "tconn"):
        {"list": list_targets, "tconn": connect}[verb](words)
    else:
        say("Ver: 3.1.0e\n" if verb == "-v" else "Unknown operation command...\n")


if __name__ == "__main__":
    os.umask(0o022)
    main(sys.argv[2:])
