"""A stand-in for the hdc 3.1.0e client, faults included: hdc.py STATE ARGUMENT...

STATE is a JSON file of devices by key, each with its `state`, whether it is `frozen`, and the `pid` of its
sandbox. tests/targets/test_hdc.py replays the real client's captures against this.
"""

import json
import os
import select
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


def devices():
    with open(sys.argv[1]) as file:
        return json.load(file)


def say(text):
    os.write(1, os.fsencode(text))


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
    connected = devices().get(words[0], {}).get("state") == "Connected"
    return say(
        "[Info]Target is connected, repeat operation\r\n"
        if connected
        else "[Fail]Connect failed\r\n"
    )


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
            os.write(1, data.partition(b"\0")[0])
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
    key, (verb, *words) = (words[1], words[2:]) if words[0] == "-t" else ("", words)
    if len(key) > 32:
        say(f"Sizeo of of parament '-t' {len(key)} is too long\n")
    elif verb in ("shell", "file"):
        on_device(key, verb, words)
    elif verb in ("list", "tconn"):
        {"list": list_targets, "tconn": connect}[verb](words)
    else:
        say("Ver: 3.1.0e\n" if verb == "-v" else "Unknown operation command...\n")


if __name__ == "__main__":
    os.umask(0o022)
    try:  # noqa: SIM105 (one import fewer for every call)
        main(sys.argv[2:])
    except BrokenPipeError:
        pass
