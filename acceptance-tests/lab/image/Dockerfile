ARG BASE
FROM ${BASE}
COPY . /tmp/image
RUN sh /tmp/image/setup.sh && rm -r /tmp/image
STOPSIGNAL SIGRTMIN+3
CMD ["/usr/local/sbin/lab-init"]
