# packages/build-binary linux-x64    (or linux-arm64)
# docker build --tag lockyard --file packages/image/Dockerfile .

FROM debian:12-slim AS assembly
RUN apt-get update && apt-get install --yes --no-install-recommends mmdebstrap
COPY . /project
RUN /project/packages/image/assemble /image

FROM scratch
COPY --from=assembly /image /
LABEL org.opencontainers.image.title="lockyard" \
      org.opencontainers.image.description="The Redis that your lock tests run against"
ENV PATH=/usr/local/bin:/usr/bin:/bin
USER 999:999
WORKDIR /data
EXPOSE 6379
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["redis-server"]
