// Keeps sbt running and answers firepot's questions, which arrive as files in a private folder.
// This is the right side of a `set` command, where a semicolon would end the command.
{
  import java.nio.file.Files
  import scala.util.Try
  val home = file(sys.env("FIREPOT_SBT_HOME"))
  val idleMillis = sys.env("FIREPOT_SBT_IDLE_SECONDS").toLong * 1000
  val question = home / "question"

  def json(value: Any): String = value match {
    case None => "null"
    case Some(inner) => json(inner)
    case flag: Boolean => flag.toString
    case fields: Map[_, _] => fields.toList.map(pair => json(pair._1) + ":" + json(pair._2)).mkString("{", ",", "}")
    case items: Iterable[_] => items.toList.map(json).mkString("[", ",", "]")
    case text =>
      val quote = 34.toChar.toString
      quote + text.toString.map(c => if (c >= 32 && c < 127 && c != 34 && c != 92) c.toString else 92.toChar + "u%04x".format(c.toInt)).mkString + quote
  }

  def idOf(build: Extracted, ref: ProjectRef): String =
    if (ref.build == build.structure.root) ref.project else ref.build.toString + ref.project

  // sbt-assembly's keys are found by name, since the build may not have that plugin.
  def keyNamed(build: Extracted, name: String): Option[AttributeKey[Any]] =
    build.structure.index.keyMap.get(name).map(_.asInstanceOf[AttributeKey[Any]])
  def ofAssembly(build: Extracted, ref: ProjectRef, name: String): Option[Any] = for {
    assembly <- keyNamed(build, "assembly")
    key <- keyNamed(build, name)
    value <- build.structure.data.get(Scope(Select(ref), Zero, Select(assembly), Zero), key)
  } yield value

  def describe(state: State): Map[String, Any] = {
    val build = Project.extract(state)
    val modules = build.structure.allProjectRefs.filter(ref => build.getOpt(ref / Compile / classDirectory).nonEmpty).map { ref =>
      val project = build.get(ref / thisProject)
      val folders = build.get(ref / Compile / unmanagedSourceDirectories) ++ build.get(ref / Compile / unmanagedResourceDirectories)
      Map(
        "id" -> idOf(build, ref),
        "name" -> build.get(ref / name),
        "folder" -> project.base,
        "sources" -> (folders :+ build.get(ref / Compile / unmanagedBase)),
        "hasSourcesInFolder" -> build.get(ref / Compile / sourcesInBase),
        "buildFolder" -> build.get(ref / target),
        "siblings" -> project.dependencies.map(found => idOf(build, found.project)),
        "plugins" -> project.autoPlugins.map(_.label)
      )
    }
    val folders = build.structure.allProjects.map(_.base)
    Map("modules" -> modules, "folders" -> folders, "builds" -> build.structure.units.values.map(_.localBase))
  }

  def make(state: State, id: String, flags: Set[String]): Map[String, Any] = {
    val build = Project.extract(state)
    val ref = build.structure.allProjectRefs.find(idOf(build, _) == id).get
    def run[T](key: TaskKey[T]): T = build.runTask(key, state)._2
    def runAssembly(name: String): Any = {
      val scope = Scope(Select(ref), Zero, Select(keyNamed(build, "assembly").get), Zero)
      run(Scoped.scopedTask(scope, keyNamed(build, name).get.asInstanceOf[AttributeKey[Task[Any]]]))
    }
    def filesOf(classpath: Any): Seq[File] = classpath.asInstanceOf[Seq[Attributed[File]]].map(_.data)
    def withSiblings(module: ProjectRef): Seq[ProjectRef] =
      (module +: build.get(module / thisProject).dependencies.flatMap(found => withSiblings(found.project))).distinct
    val modules = withSiblings(ref)

    // Resources are copied and jars packed by mtime.
    if (flags("clean")) for (module <- modules) {
      val classes = build.get(module / Compile / classDirectory)
      if (IO.relativize(build.get(module / target), classes).nonEmpty) IO.delete(classes)
      IO.delete(build.get(module / Compile / packageBin / artifactPath))
    }

    val libraries = if (!flags("resolve")) None else {
      // A running sbt remembers each resolution, even of a snapshot or a range.
      Try {
        val cache = Class.forName("lmcoursier.internal.SbtCoursierCache")
        cache.getMethod("clear").invoke(cache.getMethod("default").invoke(null))
      }
      modules.reverse.foreach(module => run(module / update))
      val report = run(ref / updateFull)
      def named(module: ModuleID) = module.organization + ":" + module.name
      def withSuffix(module: ProjectRef) = CrossVersion(build.get(module / scalaVersion), build.get(module / scalaBinaryVersion))
      val siblings = modules.map(module => named(withSuffix(module)(build.get(module / projectID))))
      def resolved(name: String) = report.configuration(ConfigRef(name)).toList.flatMap(_.modules)
        .filterNot(found => found.evicted || siblings.contains(named(found.module)))
      def isShipped(asked: ModuleID) = asked.configurations.forall(_.matches("(compile|runtime|default).*"))
      val declared = modules.flatMap(module => run(module / allDependencies).filter(isShipped).map(withSuffix(module)))
      val needed = resolved("runtime")
      val provided = resolved("provided").filterNot(found => needed.exists(other => named(other.module) == named(found.module)))
      Some((needed ++ provided).map { found =>
        val asked = declared.filter(named(_) == named(found.module)).map(_.revision)
        Map(
          "id" -> named(found.module),
          "version" -> found.module.revision,
          "files" -> found.artifacts.map(_._2),
          "isNeeded" -> needed.exists(_ eq found),
          "askedVersions" -> asked,
          "callers" -> (found.callers.map(caller => named(caller.caller)) ++ asked.map(_ => id))
        )
      })
    }

    val canMakeFatJar = ofAssembly(build, ref, "assemblyOption").nonEmpty
    val relocates = ofAssembly(build, ref, "assemblyShadeRules").exists(_ != Nil)
    val isFat = canMakeFatJar && (relocates || flags("fat"))
    val classpath = filesOf(run(ref / Runtime / fullClasspathAsJars))
    val thin = build.get(ref / Compile / packageBin / artifactPath)
    val jar = if (!isFat) thin else {
      IO.delete(runAssembly("assemblyOutputPath").asInstanceOf[File])
      runAssembly("assembly")
    }
    val inside = if (!isFat) Nil else {
      val options = runAssembly("assemblyOption")
      val takesLibraries = options.getClass.getMethod("includeDependency").invoke(options).toString.toBoolean
      val libraries = filesOf(run(ref / Runtime / externalDependencyClasspath))
      val outside = if (takesLibraries) filesOf(runAssembly("assemblyExcludedJars")) else libraries
      classpath.filterNot(outside.contains)
    }
    Map(
      "jar" -> jar,
      "classes" -> List(build.get(ref / Compile / classDirectory)),
      "declaredMain" -> (if (canMakeFatJar) runAssembly("mainClass") else run(ref / Compile / packageBin / mainClass)),
      "canMakeFatJar" -> (canMakeFatJar && !isFat),
      "classpath" -> classpath.filterNot(_ == thin),
      "inside" -> inside,
      "resolution" -> libraries.map(found => Map("libraries" -> found))
    )
  }

  def answer(state: State): State = {
    val lines = IO.readLines(question)
    val (id, flags) = (lines.head, lines.tail.toSet)
    var latest = state
    try {
      if (flags("reload")) latest = BuiltinCommands.doLoadProject(state, Project.LoadAction.Current)
      IO.write(home / "answer", json(if (id.isEmpty) describe(latest) else make(latest, id, flags)))
    } catch {
      case failure: Exception =>
        // A failed task has been logged already, though perhaps not yet printed.
        if (!failure.isInstanceOf[Incomplete]) println("[error] " + Option(failure.getMessage).getOrElse(failure.toString))
        Thread.sleep(200)
    }
    System.out.flush()
    System.err.flush()
    Files.deleteIfExists(question.toPath)
    latest
  }

  val serve = Command.command("firepotServe") { state =>
    val deadline = System.currentTimeMillis + idleMillis
    while (!question.exists && System.currentTimeMillis < deadline) Thread.sleep(20)
    if (!question.exists) state.exit(true) else {
      val latest = answer(state)
      // After whatever a reload has queued.
      latest.copy(remainingCommands = latest.remainingCommands :+ Exec("firepotServe", None))
    }
  }

  Command.command("firepot") { state =>
    // Deleting the folder is how anyone ends this sbt, even in the middle of a build.
    val watch = new Thread(() => {
      while (home.exists) Thread.sleep(100)
      java.lang.Runtime.getRuntime.halt(0)
    })
    watch.setDaemon(true)
    watch.start()
    // A command of the state's own outlives a reload, unlike a setting.
    "firepotServe" :: state.copy(definedCommands = serve +: state.definedCommands)
  }
}
