from memoryapp.api.hooks.logs import read_followed_logs
from memoryapp.background.supervisor import Job, Place

JOBS = [Job(name="session logs", run=lambda _: read_followed_logs(), every=2, place=Place.WORKER)]
