<?xml version="1.0" encoding="UTF-8"?>
<!-- Maven only fetches. JUnit's own launcher starts sooner, which counts when a suite is run twenty times. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lockyard</groupId>
  <artifactId>bank</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>redis.clients</groupId>
      <artifactId>jedis</artifactId>
      <version>8.0.2</version>
    </dependency>
    <dependency>
      <groupId>org.junit.platform</groupId>
      <artifactId>junit-platform-console-standalone</artifactId>
      <version>6.1.3</version>
    </dependency>
    <dependency>
      <groupId>dev.lockyard</groupId>
      <artifactId>lockyard-junit</artifactId>
      <version>0.1.0</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.11.0</version>
        <configuration>
          <outputDirectory>../target/lib</outputDirectory>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
