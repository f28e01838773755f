"""Two API processes and two workers on a database of their own, and the things that can happen to them."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.api.servers import Process, eventually, free_port, has_exited

LEASE_SECONDS = 2


class Postgres:
    def __init__(self, folder):
        self._data, port = folder / "postgres", free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
        self._options = f"-h 127.0.0.1 -p {port} -k '' -c max_wal_size=48MB -c min_wal_size=32MB"
        self.url = f"postgresql://tester@127.0.0.1:{port}/postgres"
        folder.chmod(0o777)
        self._run("initdb", "--username", "tester", "--auth", "trust", "--locale", "C.UTF-8", "--no-sync")
        self.start()

    def start(self):
        """If it is not running. A full disk can stop it."""
        if self._run("pg_ctl", "status", check=False).returncode:
            self._run("pg_ctl", "start", "--wait", "--log", os.devnull, "--options", self._options)

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "stop", "--wait", "--mode", mode, check=False)

    def _run(self, program, *arguments, check=True):
        command = [self._programs / program, *arguments, "--pgdata", self._data]
        return subprocess.run(command, user=self._user, cwd="/", env={}, check=check, capture_output=True)


class Deployment:
    def __init__(self, folder, postgres):
        self._folder, self._postgres = folder, postgres
        self.url = postgres.url if postgres else f"sqlite:///{folder}/topicdesk.db"
        self.ports = [free_port(), free_port()]
        self.started = []
        """Every process, living or not."""
        self.orphans = []
        self.apis = [self._start_api(port) for port in self.ports]
        self.workers = [self._start("worker") for _ in range(2)]
        self.wait_until_up()

    def kill_api(self, random):
        at = random.randrange(2)
        self.apis[at].stop(signal.SIGKILL)
        self.apis[at] = self._start_api(self.ports[at])

    def kill_worker(self, random):
        at = self._busier_worker()
        self.orphans += _children(self.workers[at])
        self.workers[at].stop(signal.SIGKILL)
        self.workers[at] = self._start("worker")

    def kill_child(self, random):
        child = _trainer(self.workers[self._busier_worker()])
        child.kill()
        eventually(lambda: has_exited(child))

    def freeze_worker(self, random):
        worker = self.workers[self._busier_worker()]
        frozen = [psutil.Process(worker.process.pid), _trainer(worker)]
        for process in frozen:
            process.suspend()
        time.sleep(2 * LEASE_SECONDS)
        for process in frozen:
            process.resume()

    def restart_postgres(self, random):
        self._postgres.stop(random.choice(["fast", "immediate"]))
        time.sleep(random.uniform(0, 2 * LEASE_SECONDS))
        self._postgres.start()

    def fill_disk(self, random):
        ballast, until = self._folder / "ballast", time.monotonic() + random.uniform(2, 15)
        with ballast.open("wb", buffering=0) as file:
            while time.monotonic() < until:
                try:
                    file.write(bytes(1 << 20))
                except OSError:
                    time.sleep(0.05)
        ballast.unlink()
        if self._postgres:
            time.sleep(1)
            self._postgres.start()

    def wait_until_up(self):
        for each, sign in [*((api, "Serving at") for api in self.apis), *((w, "Waiting for") for w in self.workers)]:
            eventually(lambda each=each, sign=sign: sign in each.output or each.process.poll() is not None, 300)
            assert each.process.poll() is None, each.output

    def _busier_worker(self):
        """So that most faults strike a job."""
        children = [_trainer(worker) for worker in self.workers]

        def seconds():
            return [sum(child.cpu_times()[:2]) for child in children]

        before, after = seconds(), time.sleep(0.05) or seconds()
        return int(after[1] - before[1] > after[0] - before[0])

    def _start_api(self, port):
        return self._start("serve", "--no-worker", "--port", str(port))

    def _start(self, *arguments):
        self.started.append(Process(self.url, *arguments, lease_seconds=LEASE_SECONDS, threads=1))
        return self.started[-1]


def _children(worker):
    return psutil.Process(worker.process.pid).children()


def _trainer(worker):
    """Its training process. One that was killed is replaced in a moment."""

    def find():
        with suppress(psutil.NoSuchProcess):
            return next((child for child in _children(worker) if "spawn_main" in " ".join(child.cmdline())), None)

    return eventually(find)


@contextmanager
def deployed(backend, on_small_disk):
    """A small disk is a file system in memory, which only root can mount."""
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp())
        stack.callback(shutil.rmtree, folder)
        if on_small_disk:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600m", "tmpfs", folder], check=True)
            stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
        postgres = Postgres(folder) if backend == "postgresql" else None
        if postgres:
            stack.callback(postgres.stop)
        deployment = Deployment(folder, postgres)
        try:
            yield deployment
        except Exception:  # A fault may never strike the same way again, so the logs must outlive the processes.
            print(*(each.output for each in deployment.started), sep="\n")
            raise
        finally:
            for each in deployment.started:
                with suppress(ProcessLookupError):
                    each.stop(signal.SIGKILL)
