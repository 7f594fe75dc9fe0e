FROM python:3.12-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 bugstudy \
    && install --directory --owner bugstudy --mode 700 /data

WORKDIR /source
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps .

USER bugstudy
WORKDIR /data
ENV BUGSTUDY_HOME=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
CMD ["bugstudy", "up", "--host", "0.0.0.0", "--no-browser"]
