# The waker. Build it for linux/arm64 from dist/waker, where this file stands beside the bundle.
# Nothing runs in the build, so an image for another architecture needs no emulation.
FROM gcr.io/distroless/nodejs24-debian13:nonroot
COPY index.mjs /app/waker.mjs
USER 65532:65532
# Of the task's 512 MB, the rest is for sockets' buffers, Node itself and the health check's process.
# A crowd of held requests would teach V8 to put every later request in the old space, where it lingers as garbage.
CMD ["--max-old-space-size=288", "--max-semi-space-size=8", "--no-allocation-site-pretenuring", "/app/waker.mjs"]
