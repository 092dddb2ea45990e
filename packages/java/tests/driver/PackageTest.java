package driver;

import static driver.Project.QUICK_JVM;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import driver.Run.Event;
import driver.Run.Finding;
import driver.Run.Report;
import driver.Run.Site;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer.OrderAnnotation;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the project's tests as a user would, and reads how they ended. A JVM is slow to start, so runs are shared. */
@TestMethodOrder(OrderAnnotation.class)
class PackageTest {
    /** Run with the first version of Spring Boot only, to save time. */
    private static final String ONCE = "once";
    private static final String SELLS_ONE = "app.OrderServiceTest.sellsOne";
    private static final String COMMIT = "app.PointsTest.theLockIsHeldUntilTheCommit";

    private static Project project;
    private static Run byMaven;
    private static Run byLauncher;

    @BeforeAll
    static void runTheProject() throws Exception {
        project = new Project();
        byMaven = project.build("test");
        assertFalse(byMaven.tests().isEmpty(), byMaven.output());
        List<String> launcher = project.launcher(QUICK_JVM, "staging", "spring", "faulty", "pools", "styles");
        byLauncher = project.run(launcher, Map.of());
    }

    @AfterAll
    static void removeTheProject() throws Exception {
        project.remove();
    }

    @Test
    void theTestThatDrewAFindingFailsWithItsLines() throws Exception {
        assertNotEquals(0, byMaven.status());
        assertEquals(Set.of(SELLS_ONE, COMMIT), byMaven.failed(), byMaven.output());
        byMaven.assertPassed("app.OrderServiceTest.countsTheStock", 1);
        byMaven.assertFailed(SELLS_ONE, "hazard unguarded-write on stock:103", "OrderServiceTest.sellsOne",
                "unlocked at " + project.place("app/OrderService", "redis.eval("),
                "written at " + project.place("app/OrderService", "Integer.toString(left)"));
        assertEquals(1, byMaven.pages());
    }

    @Test
    void anUnlockBeforeTheCommitIsStaged() {
        byMaven.assertFailed(COMMIT, "unlocked before the commit");
    }

    @Test
    void aYardStagesBadLuck() {
        byLauncher.assertPassed("staging.YardTest", 11);
        byLauncher.assertPassed("staging.LeaseTest", 1);
        byLauncher.assertPassed("staging.WatchdogTest", 2);
    }

    @Test
    void stagingThatComesToNothingFailsItsTest() {
        byLauncher.assertFailed("faulty.StagingTest.expectsInVain", "double-hold");
        byLauncher.assertFailed("faulty.StagingTest.addsAFaultThatNeverActs", "GETDEL");
    }

    @Test
    void aSkippedTestIsNotFailedForWhatItStaged() {
        assertTrue(byLauncher.tests().get("faulty.StagingTest.isSkipped").startsWith("skipped"), byLauncher.output());
    }

    @Test
    void callsAndTearDownAreKnownHoweverTheTestsAreWritten() {
        byLauncher.assertPassed("styles.CallsTest", 5);
        byLauncher.assertPassed("styles.TearDownTest", 2);
    }

    @Test
    void eachWebRequestIsOneCall() {
        byLauncher.assertFailed("styles.WebTest.aRequestOnTheServersThreadIsACall", "hazard unguarded-write");
        byLauncher.assertPassed("styles.WebTest.theRoundsOfALoopAreNotOneCall", 1);
    }

    @Test
    void anAspectsLineComesWithTheMethodThatItWraps() throws Exception {
        byLauncher.assertFailed("faulty.AspectTest.reports", "unlocked at " + project.place("app/LockAdvice", ".del(")
                + " (from " + project.place("app/Reports", "all is well") + ")");
    }

    @Test
    void aLibraryThatTakesTheLockIsNamed() {
        byLauncher.assertFailed("faulty.LibraryTest.locks", " through org.springframework.util.ReflectionUtils:");
    }

    @Test
    void optionsApplyOrTheTestSaysWhyNot() {
        byLauncher.assertPassed("styles.OptionsTest", 1);
        byLauncher.assertPassed("styles.Contract", 1);
        byLauncher.assertFailed("faulty.StagingTest$WithOptionsOfItsOwn.usesAnotherServer", "options differ");
    }

    @Test
    void redissonsTryLockIsToldApartByItsWait() {
        byLauncher.assertPassed("staging.LockOrderTest", 2);
    }

    @Test
    void aBadFlagIsNamed() {
        byLauncher.assertFailed("faulty.StagingTest$WithABadFlag.neverRuns", "could not start", "no-such-flag");
    }

    @Test
    void parallelTestsHaveAYardEach() {
        byLauncher.assertPassed("staging.ParallelTest", 3);
        byLauncher.assertFailed("faulty.StagingTest$InAPrivateYard.leavesItsLock", "leaked-lock", "InvoiceLock.java:");
    }

    @Test
    void aWorkerProcessSharesTheLocks() {
        byLauncher.assertPassed("staging.WorkerTest", 1);
    }

    @Test
    void springIsRedirectedWhateverItsPropertiesSay() {
        byLauncher.assertPassed("spring.RedirectTest", 5);
    }

    @ParameterizedTest
    @CsvSource({".jedis, Jedis", ".lettuce, Lettuce", "$WithAFactory.neverRuns, the bean 'connections'",
        "$WithRedisson.neverRuns, Redisson"})
    void anAddressInCodeIsStopped(String test, String who) {
        byLauncher.assertFailed("faulty.AddressInCodeTest" + test,
                "lockyard stopped " + who + " from connecting to 127.0.0.1:" + project.teamRedis.port());
    }

    @Test
    void nothingReachesTheTeamsRedis() {
        assertEquals(List.of(), byMaven.atTeamRedis());
        assertEquals(List.of(), byLauncher.atTeamRedis());
    }

    @ParameterizedTest
    @CsvSource({"jedis, JedisLocks, .set(, .del(", "lettuce, LettuceLocks, .set(, .del(",
        "template, TemplateLocks, .setIfAbsent(, .delete(", "redisson, RedissonLocks, .tryLock(, .delete("})
    void behindAPoolEachTheftIsNamedAndNoLineIsWrong(String client, String type, String take, String release)
            throws Exception {
        String takenAt = project.place("locks/" + type, take);
        String releasedAt = project.place("locks/" + type, release);
        List<Finding> findings =
                byLauncher.findings().stream().filter(found -> found.key().startsWith("lock:" + client)).toList();
        int thefts = findings.stream().filter(found -> found.rule().equals("stolen-release"))
                .mapToInt(Finding::count).sum();
        assertEquals(20, thefts, byLauncher.tests().get("pools.PoolsTest." + client));
        for (Finding finding : findings) {
            assertEquals(List.of("PoolsTest." + client), finding.tests());
            assertFalse(finding.sites().isEmpty(), finding.toString());
            assertTrue(Set.of(takenAt, releasedAt).containsAll(finding.sites().stream().map(Site::place).toList()));
            for (Event event : finding.events()) {
                if (!event.command().isEmpty() && !event.command().startsWith("YARD.")) {
                    Site site = event.sites().get(0);
                    boolean isRelease = event.command().matches("(DEL|UNLINK) .*");
                    assertEquals(isRelease ? releasedAt : takenAt, site.place(), finding.toString());
                    assertTrue(!isRelease || finding.key().contains(site.thread()), finding.toString());
                }
            }
        }
    }

    @Test
    void aFindingThatOnlyTheWholeRunShowsFailsTheBuild() throws Exception {
        Run run = project.maven("surefire:test", "-Dtest=LeakTest");
        run.assertPassed("alone.LeakTest", 1);
        assertNotEquals(0, run.status(), run.output());
        assertTrue(run.output().contains("leaked-lock on lock:invoice"), run.output());
    }

    @Test
    @Tag(ONCE)
    void underRunTheJvmTakesAYardOfThatServer() throws Exception {
        List<String> command = new ArrayList<>(List.of(Project.LOCKYARD, "run", "--audit", "--"));
        command.addAll(project.launcher(QUICK_JVM, "app.OrderServiceTest"));
        Run run = project.run(command, Map.of());
        assertEquals(Set.of(SELLS_ONE), run.failed(), run.output());
        assertEquals(1, run.reports().size());
        assertEquals(List.of("OrderServiceTest.sellsOne"), run.findings().get(0).tests());
    }

    @Test
    @Tag(ONCE)
    void underWatchNothingIsRedirectedOrAdded() throws Exception {
        Run run = project.run(project.launcher(QUICK_JVM, "alone.TeamRedisTest"), Map.of("LOCKYARD_WATCH", "1"));
        assertUsedTheTeamsRedis(run);
        assertTrue(run.atTeamRedis().contains("SET server " + project.teamRedis.url()), run.atTeamRedis().toString());
    }

    @Test
    @Tag(ONCE)
    void anotherServerCanBeAllowed() throws Exception {
        List<String> options = List.of("-Dlockyard.allowOtherServers=true");
        assertUsedTheTeamsRedis(project.run(project.launcher(options, "alone.TeamRedisTest"), Map.of()));
    }

    @Test
    @Tag(ONCE)
    void theServerEndsWithAJvmThatCrashes() throws Exception {
        Run run = project.run(project.launcher(QUICK_JVM, "alone.CrashTest"), Map.of());
        Matcher child = Pattern.compile("child (\\d+)").matcher(run.output());
        assertTrue(child.find(), run.output());
        for (ProcessHandle server : ProcessHandle.of(Long.parseLong(child.group(1))).stream().toList()) {
            assertFalse(server.onExit().get(1, TimeUnit.MINUTES).isAlive());
        }
    }

    @Test
    @Tag(ONCE)
    void kotlinsInlineFunctionsAndLambdasKeepTheirLines() throws Exception {
        Run run = project.maven("--file=kotlin/pom.xml", "test");
        assertTrue(run.output().contains("hazard unguarded-write"), run.output());
        assertTrue(run.output().contains("unlocked at Locks.kt:15 (from Shop.kt:7), and written at Shop.kt:8"),
                run.output());
    }

    /** Last, because it changes the project. */
    @Test
    @Order(Integer.MAX_VALUE)
    @Tag(ONCE)
    void theMendedSuitePassesInTwoForks() throws Exception {
        project.mend();
        Run run = project.maven("test", "-DforkCount=2", "-DreuseForks=false");
        run.assertPassed("app.", 3);
        assertEquals(0, run.status(), run.output());
        assertEquals(List.of("passed", "passed"), run.reports().stream().map(Report::outcome).toList());
        assertTrue(Files.readString(project.folder.resolve("repository/dev/lockyard/lockyard-junit/0.1.0")
                .resolve("_remote.repositories")).contains(".jar>dist="));
    }

    private static void assertUsedTheTeamsRedis(Run run) {
        run.assertPassed("alone.TeamRedisTest", 1);
        assertFalse(run.atTeamRedis().toString().contains("YARD"), run.atTeamRedis().toString());
    }
}
